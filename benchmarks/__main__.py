"""Every feature beside its fastest peer, as one Markdown table for each area.

python -m benchmarks [--data DIR]
"""

import subprocess
import sys

AREAS = {
    "commands": "Commands, from a cold start",
    "series": "Convolutional estimators",
    "scaling": "Large fits",
    "tables": "Dense estimators",
    "pac_bayes": "PAC-Bayes certificates",
    "training_step": "A training step of the paper's CNN",
    "training": "The training loop",
    "convolutions": "Convolutions and dense layers",
    "layers": "Other layers",
    "norms": "Norms and analysis",
    "readers": "Readers",
}

# A process for each, so that one area's freed memory does not hide the next one's peak.
for module, title in AREAS.items():
    print(f"\n## {title}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *sys.argv[1:]], check=True)
