#pragma once

#include <QObject>
#include <QThreadPool>
#include <atomic>
#include <functional>
#include <memory>

namespace isoprobe {

/// Runs jobs off the GUI thread, one after another. Its destructor waits for the one under way.
class Jobs : public QObject {
    Q_OBJECT
public:
    /// What a job returns, to be run on the GUI thread.
    using Delivery = std::function<void()>;
    using Job = std::function<Delivery()>;

    Jobs() { pool_.setMaxThreadCount(1); }
    ~Jobs() override;

    void add(Job job);
    /// No job that was added so far will deliver.
    void drop() { ++generation_; }
    void replace(Job job);

    bool idle() const { return pending_ == 0; }
    static bool all_idle();

signals:
    void failed(const QString& message);

private:
    std::atomic<int> generation_ = 0;
    int pending_ = 0;
    QThreadPool pool_;
};

/// The same value, but freed off the GUI thread: a large analysis takes a while to.
template <class Value>
std::shared_ptr<Value> freed_in_background(std::shared_ptr<Value> value) {
    Value* const address = value.get();
    if (address == nullptr) return value;
    return {
        address, [held = std::move(value)](Value*) mutable {
            if (QThreadPool* pool = QThreadPool::globalInstance())
                pool->start([last = std::make_shared<decltype(held)>(std::move(held))] { last->reset(); });
        }};
}

}  // namespace isoprobe
