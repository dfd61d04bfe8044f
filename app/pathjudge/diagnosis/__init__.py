"""The main job: how often a model names the right diagnosis. Start reading at `evaluate.py`."""
