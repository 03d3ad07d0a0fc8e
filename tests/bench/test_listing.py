import subprocess
import sys


def test_listing_the_experiments_loads_nothing_heavy():
    script = (
        "import sys; from handful.cli import main\n"
        "main(['bench', 'list'], standalone_mode=False)\n"
        "assert not {'torch', 'transformers', 'sklearn', 'scipy'} & set(sys.modules)"
    )
    listed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert b"idaicl-readings" in listed.stdout
