"""What the implementations share: the protocol, over any way of running a kernel."""
