"""`adk-edd calibrate`, which measures how well a judge model agrees with people's ratings."""
