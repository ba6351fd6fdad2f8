import sys

from tillerman_desktop.main import main

sys.exit(main())
