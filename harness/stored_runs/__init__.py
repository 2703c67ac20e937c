"""Work on a finished run: further analyses, reports and exports."""
