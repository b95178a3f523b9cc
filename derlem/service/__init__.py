"""Workers: they run queued jobs, start the crawls of schedules, and apply retention."""
