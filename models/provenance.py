"""Digests of the code behind embeddings, audits and trainings. None of them imports torch."""

from wastebench.datasets.provenance import code_digest, curation_digest, pixels_digest


def embedding_digest() -> str:
    """Of all that lies between a file and its embedding."""
    names = ("embedding", "inference", "linears", "pretrained", "runtimes", "siglip")
    modules = (f"models.{name}" for name in names)
    return code_digest(*modules, libraries=("torch", "timm", "transformers"), upon=pixels_digest())


def audit_digest() -> str:
    """Of the detectors, and of the network whose embeddings they read."""
    return code_digest("datasets.balancing", upon=curation_digest() + embedding_digest())


def training_digest() -> str:
    """Of the built-in models, and of what prepares their data."""
    modules = ("models", "datasets.augmentation", "datasets.balancing", "datasets.splits")
    libraries = (
        *("albumentations", "imbalanced-learn", "numpy", "opencv-python-headless"),
        *("scikit-learn", "scipy", "torch-geometric", "torchvision"),
    )
    return code_digest(*modules, libraries=libraries, upon=embedding_digest())
