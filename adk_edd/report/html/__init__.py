"""`--html`: a whole run as one page that needs nothing else."""
