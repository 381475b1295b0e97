"""Prints the path of the plug-in for ParaView."""

from pathlib import Path

if __name__ == "__main__":
    print(Path(__file__).with_name("plugin") / "StepwellReader.py")
