# Add this to .gitlab-ci.yml. Commit isoprobe.yml and its baseline file.
# Set the CI/CD variable ISOPROBE_WHEEL to the wheel's URL or path, and add your provider's key as a masked variable.
isoprobe:
  image: python:3.13-slim-trixie
  timeout: 30m
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - rm -f run.isoprobe isoprobe.xml # or an older run could be shown as this one
    - pip install "$ISOPROBE_WHEEL"
    - isoprobe eval --sequential --out run.isoprobe
  after_script:
    # `report` repeats the gate's exit code, which has already decided the job.
    - |
      if [ -f run.isoprobe ]; then
        isoprobe report run.isoprobe --format markdown > isoprobe.md || true
        isoprobe report run.isoprobe --format junit > isoprobe.xml || true
      else
        echo "## isoprobe did not run. The job's log says why." > isoprobe.md
      fi
  artifacts:
    when: always
    access: developer # the run file holds prompts and replies
    expose_as: isoprobe summary
    paths: [isoprobe.md, run.isoprobe]
    reports:
      junit: isoprobe.xml
