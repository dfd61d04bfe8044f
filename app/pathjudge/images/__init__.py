"""Turn any image into the JPEG that a model sees."""
