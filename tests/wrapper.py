"""A classic wrapper. An instance file holds the best `x` for it; the runtime is only reported."""

import os
import subprocess
import sys
import time

instance, info, cutoff, length, seed, *flags = sys.argv[1:]
params = dict(zip(flags[::2], flags[1::2], strict=True))
with open(instance) as file:
    best, *mischief = file.read().split(maxsplit=1)
if log := os.environ.get("WRAPPER_LOG"):
    with open(log, "a") as file:
        print(repr(sys.argv[1:]), file=file)
runtime = 0.02 * 10 ** (4 * (float(params["-x"]) - float(best)) ** 2)
status = "SUCCESS" if runtime <= float(cutoff) else "TIMEOUT"
reply = f"{status}, {min(runtime, float(cutoff))}, -1, 0, {seed}"
if mischief == ["escape"]:  # a grandchild in a session of its own, whose parent is gone
    subprocess.run(["sh", "-c", f"setsid sh -c 'sleep 60; : {instance}' &"])
    time.sleep(60)
elif mischief == ["hog"]:
    subprocess.run([sys.executable, "-c", "import time; x = b'x' * 300_000_000; time.sleep(60)"])
elif mischief == ["crash"] or params.get("-mode") == "broken":
    sys.exit("the disk is on fire")
elif mischief == ["slow"]:
    time.sleep(0.1)
elif mischief:
    reply = mischief[0]
print(f"Result for ParamILS: {reply}")
