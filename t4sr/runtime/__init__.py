"""What any part may need of the machine: files, compiled code, processes, and the run with its budget."""
