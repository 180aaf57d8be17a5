"""Ways to run the services that pdhp needs."""
