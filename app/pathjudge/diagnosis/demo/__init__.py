"""Four bundled cases, and the evaluation that `pathjudge demo` runs on them."""
