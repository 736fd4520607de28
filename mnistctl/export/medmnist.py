"""The medmnist package: `medmnist.<name>(split="train")`, with the official npz in `~/.medmnist`."""

from .job import Job, Plan


def plan(job: Job) -> Plan:
    folder = job.home("~/.medmnist")
    files = job.official(folder, {file.name: file for file in job.dataset.files})
    code = f"import medmnist; train = medmnist.{job.loader['name']}(split='train'{job.home_argument('root')})"
    return Plan(folder, files, code)
