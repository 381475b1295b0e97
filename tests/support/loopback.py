"""A pytest plug-in that keeps the streams of all tests on the loopback interface."""

import os

os.environ["STEPWELL_INTERFACE"] = "lo"
