"""What hooks may know besides the call: the disk, the file scope, the machine and the tools."""
