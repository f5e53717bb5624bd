def section(results):
    return None
