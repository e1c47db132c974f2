"""What a model writes for a first suite under `init --model`: requests, mock results, a world and rules."""
