"""One method a file. Each defines `Learner`, `ARM_DEFAULTS` and `OTHER_DEFAULTS`."""
