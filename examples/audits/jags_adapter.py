"""JAGS on examples/models/NAME_model.py, where NAME is mixture or hierarchical. It runs once a request."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

#: The model in JAGS's language, and the variables that it shares with PyMC's.
MODELS = {
    "mixture": (
        """weights ~ ddirch(rep(2, 3))
        for (k in 1:3) { means[k] ~ dnorm(0, 1 / 9) }
        precision ~ dgamma(3, 2)
        variance <- 1 / precision
        for (i in 1:length(y)) { from_one[i] ~ dcat(weights)
                                 z[i] <- from_one[i] - 1
                                 y[i] ~ dnorm(means[from_one[i]], precision) }""",
        ["weights", "means", "variance", "z"],
    ),
    "hierarchical": (
        """mu ~ dnorm(0, 1 / 25)
        tau ~ dt(0, 1 / 25, 1) T(0,)
        for (j in 1:length(y)) { theta[j] ~ dnorm(mu, 1 / tau^2)
                                 y[j] ~ dnorm(theta[j], 1 / sigma[j]^2) }""",
        ["mu", "tau", "theta"],
    ),
}


def sample(request, folder):
    model, names = MODELS[sys.argv[1]]
    script = ['model in "model"', 'data in "data"', "compile", 'parameters in "seed"', "initialize"]
    script += [
        f"update {request['burn_in']}",
        *(f"monitor {name}, thin({request['thin']})" for name in names),
    ]
    script += [f"update {request['draws'] * request['thin']}", "coda *"]
    files = {
        "model": f"model {{ {model} }}",
        "data": "\n".join(f"{name} <- c({', '.join(map(repr, x))})" for name, x in request["data"].items()),
        "seed": f'.RNG.name <- "base::Mersenne-Twister"\n.RNG.seed <- {request["seed"]}',
        "script": "\n".join(script),
    }
    for name, text in files.items():
        (folder / name).write_text(text + "\n")
    subprocess.run(["jags", "script"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    columns = np.loadtxt(folder / "CODAchain1.txt", usecols=1).reshape(-1, request["draws"])
    owners = np.array(
        [line.split()[0].split("[")[0] for line in (folder / "CODAindex.txt").read_text().splitlines()]
    )
    return {name: columns[owners == name].T.squeeze().tolist() for name in names}


for line in sys.stdin:
    request = json.loads(line)
    with tempfile.TemporaryDirectory() as folder:
        known = request["task"] == "model.sample"
        print(json.dumps(sample(request, Path(folder)) if known else {"unsupported": "JAGS only samples"}))
