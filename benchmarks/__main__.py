import os
import platform
import sys

from benchmarks import floods, gateway, gathering, growth, jobs, peers, producer, reports, service, storms, web

BENCHMARKS = {
    function.__name__: function
    for module in (peers, producer, service, storms, floods, web, growth, gathering, gateway, reports, jobs)
    for function in module.ALL
}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"No benchmark {', '.join(unknown)}. There are: {', '.join(BENCHMARKS)}")
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
for name in sys.argv[1:] or BENCHMARKS:
    for measure, result, target, is_met in BENCHMARKS[name]():
        verdict = f"  [{'met' if is_met else 'MISSED'}: {target}]"
        print(f"{measure}: {result}{verdict}", flush=True)
