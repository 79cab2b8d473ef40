"""Digests of the code behind embeddings, audits and trainings. None of them imports torch."""

from wastebench.datasets.provenance import code_digest, curation_digest, pixels_digest


def embedding_digest(*, in_torch: bool) -> str:
    """Of all that lies between a file and its embedding, in torch or in ONNX Runtime."""
    if in_torch:
        names, libraries = ("backbones.in_torch", "inference", "pretrained"), ("torch", "timm")
    else:
        names = ("backbones.in_onnx", "graphs.builder", "graphs.transformer")
        libraries = ("onnxruntime", "numpy")
    modules = (f"models.{name}" for name in ("embedding", "inputs", "siglip", *names))
    return code_digest(*modules, libraries=libraries, upon=pixels_digest())


def _networks_digest() -> str:
    return embedding_digest(in_torch=False) + embedding_digest(in_torch=True)


def audit_digest() -> str:
    """Of the detectors, and of the network whose embeddings they read."""
    return code_digest("datasets.balancing", upon=curation_digest() + _networks_digest())


def training_digest() -> str:
    """Of the built-in models, and of what prepares their data."""
    modules = ("models", "datasets.augmentation", "datasets.balancing", "datasets.splits")
    libraries = (
        *("albumentations", "imbalanced-learn", "numpy", "opencv-python-headless"),
        *("scikit-learn", "scipy", "torch-geometric", "torchvision", "transformers"),
    )
    return code_digest(*modules, libraries=libraries, upon=_networks_digest())
