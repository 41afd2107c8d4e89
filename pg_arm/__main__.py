"""`python -m pg_arm` is `pg-arm`."""

import sys

from pg_arm.cli.main import main

sys.exit(main())
