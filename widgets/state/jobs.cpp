#include "widgets/state/jobs.h"

namespace isoprobe {
namespace {

int jobs_pending = 0;

}  // namespace

Jobs::~Jobs() {
    drop();
    pool_.waitForDone();
    jobs_pending -= pending_;
}

void Jobs::add(Job job) {
    ++pending_;
    ++jobs_pending;
    pool_.start([this, job = std::move(job), generation = generation_.load()] {
        Delivery delivery;
        try {
            if (generation == generation_) delivery = job();
        } catch (const std::exception& error) {
            delivery = [this, message = QString::fromUtf8(error.what())] { emit failed(message); };
        }
        const auto deliver = [this, generation, delivery = std::move(delivery)] {
            --pending_;
            --jobs_pending;
            if (generation == generation_ && delivery) delivery();
        };
        QMetaObject::invokeMethod(this, deliver, Qt::QueuedConnection);
    });
}

void Jobs::replace(Job job) {
    drop();
    add(std::move(job));
}

bool Jobs::all_idle() {
    return jobs_pending == 0;
}

}  // namespace isoprobe
