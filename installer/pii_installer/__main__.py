import sys

from pii_installer.cli import main

sys.exit(main())
