"""Ways to compose learners and testers."""
