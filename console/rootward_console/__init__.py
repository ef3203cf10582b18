"""The front ends. They draw and ask, and decide nothing."""
