"""Vector environments, as the learners see them."""
