from pii_worker.cli import main

raise SystemExit(main())
