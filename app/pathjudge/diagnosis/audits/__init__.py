"""Judges held against people's labels. An audit is a run, so it resumes and reuses like one."""
