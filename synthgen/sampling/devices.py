"""Where a model is trained and its bars are drawn."""

from synthgen.errors import SynthgenError

# By name, the torch device. "cpu" draws with the compiled kernel, and "torch-cpu" runs the GPU's code without a GPU.
DEVICES = {"cpu": "cpu", "cuda": "cuda", "torch-cpu": "cpu"}


def check_device(name: str, neural: bool = True) -> None:
    if name not in DEVICES:
        raise SynthgenError(
            f"There is no device named {name!r}. Use cpu or cuda; CUDA_VISIBLE_DEVICES chooses the GPU."
        )
    if name != "cpu" and not neural:
        raise SynthgenError("The hawkes model runs on the CPU alone. Use --device cpu, or the gnn-lstm or gan model.")
    if name == "cuda":
        import torch

        if not torch.cuda.is_available():
            cause = "it finds no NVIDIA GPU and driver" if torch.version.cuda else "this torch was built without it"
            raise SynthgenError(f"Cannot use CUDA: {cause}. Use --device cpu, or a machine and a torch with CUDA.")
