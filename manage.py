#!/usr/bin/env python
from adminui.cli import main

if __name__ == "__main__":
    main()
