# The workspace's MLflow and Unity Catalog. The bundle adds the catalog, the schema and the model names.
skip_impossible: true
spark: {wave: 512}
tables: {wait_minutes: 720}  # tasks of one graph share an output, and take turns
tracking: {uri: databricks, registry_uri: databricks-uc, experiment: /Shared/diastrata}
