"""Each compiled kernel against the fastest library that does the same work, on one core and already compiled.

python benchmarks/kernels.py
"""

import warnings
from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import ElasticNetCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC
from study import race, timed
from threadpoolctl import threadpool_limits

from diastrata.estimators.boosting import GradientBoosting
from diastrata.estimators.elastic_net import slopes_at_best_penalty
from diastrata.estimators.kmeans import kmeans
from diastrata.estimators.knn import ResampledKnn
from diastrata.estimators.linear import linear_svm
from diastrata.estimators.network import Network
from diastrata.estimators.svm import ResampledSvm
from diastrata.estimators.trees import Forest

BOOTSTRAPS = 20


def people(rows, inputs, classes):
    """Skewed, correlated inputs, and classes that overlap."""
    random = np.random.default_rng(0)
    points = random.gamma(3, size=(rows, inputs)) + random.normal(size=(rows, 1))
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    return points, (points[:, :classes] + 0.4 * random.standard_normal((rows, classes))).argmax(axis=1)


def on_bootstraps(points, labels):
    random = np.random.default_rng(0)
    draws = random.multinomial(len(labels), np.full(len(labels), 1 / len(labels)), BOOTSTRAPS)

    def our_svm():
        return ResampledSvm(points, labels, SVC(gamma="auto")).predict(draws)

    def our_knn():
        return list(map(ResampledKnn(points, labels, range(54, 61)).out_of_bag, draws))

    def svc():
        return [
            SVC(gamma="auto").fit(points[c > 0], labels[c > 0], c[c > 0]).predict(points[c == 0])
            for c in draws
        ]

    def neighbours():
        search = KNeighborsClassifier(60)
        return [search.fit(points.repeat(c, 0), labels.repeat(c)).kneighbors(points[c == 0]) for c in draws]

    yield "SVM, 20 bootstraps", "`SVC`", our_svm, svc
    yield "KNN, 20 bootstraps", "`KNeighborsClassifier`", our_knn, neighbours


def races():
    """What is timed, the peer's name, and a function for each side."""
    five, wide, binary = people(3000, 5, 4), people(3000, 15, 4), people(20_000, 22, 2)
    yield from on_bootstraps(*five)
    network = MLPClassifier((32,), batch_size=64, max_iter=20, n_iter_no_change=20)
    yield "network", "`MLPClassifier`", partial(Network().fit, *five), partial(network.fit, *five)
    yield (
        "k-means",
        "`KMeans`",
        partial(kmeans, five[0], 4, 0, 100),
        partial(KMeans(4, n_init=100).fit, five[0]),
    )
    forest = RandomForestClassifier(100)
    yield (
        "random forest",
        "`RandomForestClassifier`",
        partial(Forest.fit, *wide, 100, 0),
        partial(forest.fit, *wide),
    )

    few = people(3000, 5, 2)
    boosting = GradientBoostingClassifier(max_leaf_nodes=4, min_samples_leaf=10, subsample=0.5)
    ours = GradientBoosting(splits=3)
    yield (
        "Friedman's boosting",
        "`GradientBoostingClassifier`",
        partial(ours.fit, *few),
        partial(boosting.fit, *few),
    )
    tests = np.array_split(np.arange(len(binary[1])), 10)
    net = ElasticNetCV(l1_ratio=[1, 0.5], cv=10)
    yield (
        "elastic net",
        "`ElasticNetCV`",
        partial(slopes_at_best_penalty, *binary, tests, [1, 0.5]),
        partial(net.fit, *binary),
    )
    fourier = RBFSampler(gamma=0.02, n_components=200, random_state=0).fit_transform(binary[0]), binary[1]
    linear = LinearSVC(dual=False, tol=1e-3, class_weight="balanced")
    yield "linear SVM", "`LinearSVC`", partial(linear_svm, *fourier, 1.0), partial(linear.fit, *fourier)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for what, peer, *sides in races():
            race(what, peer, *(min(timed(side)[0] for _ in range(2)) for side in sides))
