Plan = plan = None
