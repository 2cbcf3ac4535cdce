"""What can be compared, and the published systems as presets."""

from dataclasses import dataclass

BUILT_IN = ("siglip", "dinov2")
CLASSIFIERS = ("softmax", "tree", "forest", "extra-trees", "boosting", "mlp", "svm", "knn")
REGIMES = ("scratch", "as-is", "transfer", "augmented")
SMALL_NETWORK = "mobilenetv3_large_100.ra_in1k"
# For published weights that cannot be had.
NEAREST = {"resnet152.a1_in1k": "resnet50.a1_in1k", "vgg16.tv_in1k": "resnet50.a1_in1k"}


@dataclass(frozen=True)
class Recipe:
    """Each backbone, or several joined by +, is tried with each choice of LDA and each classifier."""

    backbones: tuple[str, ...] = ()
    classifiers: tuple[str, ...] = ()
    lda: tuple[bool, ...] = (False,)
    regimes: tuple[str, ...] = ()
    network: str = SMALL_NETWORK  # for the regimes


PRESETS = {
    "indoor67": Recipe(("resnet152.a1_in1k",), ("softmax",)),
    "places8": Recipe(regimes=REGIMES),
    "multidata": Recipe((f"resnet50.a1_in1k+vgg16.tv_in1k+{SMALL_NETWORK}",), CLASSIFIERS[1:7], (True,)),
    "gardens": Recipe(("vgg16.tv_in1k",), ("knn",)),
}
