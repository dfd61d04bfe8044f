"""Making, following and stopping runs, and the jobs that ask models and judges."""
