"""Rank 1 has ten times the work of the others, and they wait for it at each step."""

from mpi4py import MPI

world = MPI.COMM_WORLD
cells = 5_000_000 if world.rank == 1 else 500_000
for step in range(5):
    world.allreduce(sum(cell * cell for cell in range(cells)))
