"""Entry points, and building objects from configs."""
