"""The everyday workloads, written for each peer as the others are in the folder above."""
