"""Users, the tokens that sign them in, and the record of who did what."""
