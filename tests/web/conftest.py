import re
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def server_url():
    command = [sys.executable, "-m", "lsqwork", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()
