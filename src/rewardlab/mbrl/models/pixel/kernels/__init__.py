"""The pixel models' compiled code. Kernels validate nothing: the classes that call them do."""
