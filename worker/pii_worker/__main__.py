from pii_worker.commands.worker import main

raise SystemExit(main())
