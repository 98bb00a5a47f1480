import subprocess
import sys


def test_the_engine_loads_neither_the_sandbox_nor_aiohttp():
    script = (
        "import sys, flowcall_engine\n"
        "print(*{'py_mini_racer', 'aiohttp', 'flowcall.sandbox'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
