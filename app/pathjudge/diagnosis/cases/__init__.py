"""Cases and datasets: from a user's table to stored versions."""
