# Machines that you already have, on a private network, for Ray's launcher. Fill in the addresses
# and the SSH user, then, from the repository's root:
#   uv build --wheel
#   (umask 077; openssl rand -hex 32 > ~/.fishladder-ray-token)
#   set -a; . deploy/ray.env; set +a; uv run ray up deploy/ray-cluster.yaml
cluster_name: fishladder
provider:
  type: local
  head_ip: 10.0.0.1
  worker_ips: [10.0.0.2, 10.0.0.3]
auth:
  ssh_user: ubuntu
min_workers: 2
max_workers: 2
file_mounts:
  ~/fishladder/dist: dist
  ~/fishladder/ray.env: deploy/ray.env
  ~/.fishladder-ray-token: ~/.fishladder-ray-token
setup_commands:
  - python3.14 -m venv ~/fishladder/venv
  - ~/fishladder/venv/bin/pip install ~/fishladder/dist/*.whl
  # The launcher expects `ray` in every login shell.
  - grep -q fishladder/ray.env ~/.profile || echo 'PATH=~/fishladder/venv/bin:$PATH; set -a; . ~/fishladder/ray.env; set +a' >> ~/.profile
# The launcher writes ~/ray_bootstrap_config.yaml, which also keeps the head from asking cloud
# metadata addresses where it runs.
head_start_ray_commands:
  - ray stop
  - set -a; . ~/fishladder/ray.env; ray start --head --port=6379 --include-dashboard=false --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - set -a; . ~/fishladder/ray.env; ray start --address=$RAY_HEAD_IP:6379
