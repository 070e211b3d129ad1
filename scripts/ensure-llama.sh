#!/bin/sh
# Usage: ensure-llama.sh FOLDER
# Installs llama.cpp from conda-forge, and a small model for it.
set -eu
[ -e "$1/model.gguf" ] && exit 0
conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "llama.cpp comes from conda-forge, so this needs micromamba, mamba or conda." >&2
    exit 1
}
[ -x "$1/bin/llama-server" ] || "$conda" create -q -y -p "$1" -c conda-forge 'llama.cpp=*=cpu*'
.venv/bin/python -m venv "$1/tools"
"$1/tools/bin/pip" install -q gguf huggingface_hub ml_dtypes safetensors
HF_HUB_DISABLE_TELEMETRY=1 "$1/tools/bin/python" tests/llama/to_gguf.py "$1/model.part"
mv "$1/model.part" "$1/model.gguf"
