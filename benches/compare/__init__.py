"""Runs the workloads in lusine and in its peers, checks that they agree, and tabulates their times."""
