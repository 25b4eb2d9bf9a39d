"""Runs a subprocess in a pseudo-terminal."""

import os
import pty
import select
import subprocess
import termios


class PseudoTerminal:
    def __init__(self, arguments, width, height):
        self.master, self.slave = pty.openpty()
        termios.tcsetwinsize(self.slave, (height, width))
        self.initial_attributes = termios.tcgetattr(self.slave)
        environment = {key: value for key, value in os.environ.items() if key not in ("COLUMNS", "LINES")}
        environment |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.process = subprocess.Popen(arguments, env=environment, **streams)

    def read_output(self, timeout):
        """Return the next output, or empty bytes if there is none within `timeout` seconds."""
        return os.read(self.master, 1 << 16) if select.select([self.master], [], [], timeout)[0] else b""

    def send_keys(self, keys):
        os.write(self.master, keys.encode())

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)
